# What the fast GPU kernels compile to. docs/gpu.md says what the report holds.

REPORTED_CUDA = $(filter-out exact,$(MODULES))
REPORTED_VULKAN = $(if $(WITH_VULKAN),plain) $(if $(WITH_MATRICES),half) $(if $(WITH_FP8),fp8)

.PHONY: gpu-report
gpu-report: $(REPORTED_CUDA:%=$(FATBINS)/%.fatbin) $(if $(WITH_CUDA),$(BUILD)/tests/launches) $(if $(WITH_VULKAN),$(BUILD)/radv-compile)
	@$(if $(WITH_VULKAN),tools/fetch-radv $(BUILD)/radv)
	@$(PYTHON) tools/gpu_report.py $(BUILD) --cuda $(REPORTED_CUDA:%=$(FATBINS)/%.report) --vulkan $(REPORTED_VULKAN)

$(BUILD)/radv-compile: $(call objects,tools/radv-compile.c) $(ENGINE) $(BASE)
	$(LINK) -o $@ $^ $(LIBRARIES)
