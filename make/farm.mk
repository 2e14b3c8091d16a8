# nr-client batch and submit.

ifdef WITH_IMAGES
EXTRAS += $(BUILD)/nr-client-farm
$(BUILD)/nr-client-farm: $(call objects,clients/farm/*.c) $(IMAGES) $(COMMAND)
	$(LINK_CXX) -o $@ $^ $(LIBRARIES) $(IMAGE_LIBRARIES)
endif

.PHONY: bench-farm

bench-farm:
	@tools/setup quality $(BUILD)
	@+$(SUBMAKE) all $(BUILD)/tests/nr-server-mock
	@$(PYTHON) tools/seams.py $(BUILD)
	@$(PYTHON) tools/sizing.py $(BUILD)
