# The Vulkan backend, and the watcher that tests it.

# tools/setup puts a newer glslang and headers here where the system's are too old.
VULKAN_TOOLS ?= $(wildcard $(COMMON)/vulkan-tools)
GLSLANG ?= $(firstword $(wildcard $(VULKAN_TOOLS:%=%/bin/glslangValidator)) $(shell command -v glslangValidator))
VOLK ?= $(firstword $(wildcard /usr/include/volk.c /usr/local/include/volk.c))
VULKAN_INCLUDE = $(VULKAN_TOOLS:%=-isystem %/include) -idirafter $(dir $(VOLK))
WITH_VULKAN := $(if $(GLSLANG),$(VOLK))

ifndef WITH_VULKAN
LEFT_OUT += "Vulkan is left out: it needs glslang, volk and the Vulkan headers. make demo installs them."
UNBUILT += engine/vulkan/% tests/vulkan-watcher/%
else

WITH_MATRICES := $(shell CC="$(CC)" tools/has-matrices $(GLSLANG) $(VULKAN_INCLUDE) && echo yes)
SPIRV = $(COMMON)/spirv
WARP_SHADERS = $(filter-out pixels,$(basename $(notdir $(wildcard shaders/vulkan/*.comp))))
PIXEL_SHADERS = unpack reproject features compose pack search analysis finishing
variants = $(foreach variant,$(1) $(1)_rolled,$(WARP_SHADERS:%=$(SPIRV)/$(variant)/%.spv))
SPIRV_FILES = $(PIXEL_SHADERS:%=$(SPIRV)/pixels/%.spv) $(call variants,plain)
BACKEND_FLAGS += -DNR_WITH_VULKAN -DNR_SPIRV='"$(SPIRV)"' $(VULKAN_INCLUDE)

ifdef WITH_MATRICES
SPIRV_FILES += $(call variants,matrix)
BACKEND_FLAGS += -DNR_VULKAN_MATRICES
else
LEFT_OUT += "Vulkan's cooperative matrices are left out, so GPUs will be several times slower. They need glslang 13 \
and Vulkan headers 1.3.255; with micromamba on PATH, make demo fetches those."
UNBUILT += engine/vulkan/matrices.c
endif

GPU_SOURCES += $(filter-out $(UNBUILT),$(wildcard engine/vulkan/*.c))
GPU_OBJECTS += $(BUILD)/obj/volk.o
GPU_KERNELS += $(SPIRV_FILES)

$(SPIRV_FILES): $(SPIRV)/%.spv: $(wildcard shaders/vulkan/* shaders/common/*) make/vulkan.mk
	@mkdir -p $(@D)
	$(GLSLANG) --quiet --target-env vulkan1.2 -I. -DMATRICES=$(if $(findstring matrix,$(*D)),1,0) \
	    -DROLLED=$(if $(findstring rolled,$(*D)),1,0) -DRUN=run_$(*F) \
	    -o $@ shaders/vulkan/$(if $(filter pixels,$(*D)),pixels,$(*F)).comp

$(BUILD)/obj/engine/vulkan/pipelines.o: $(SPIRV_FILES)
$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard engine/vulkan/*.c)): $(BUILD)/obj/backend-flags

$(BUILD)/obj/volk.o: $(VOLK) $(BUILD)/obj/backend-flags
	$(CC) $(CFLAGS) $(VULKAN_INCLUDE) -fPIC -fvisibility=hidden -c $< -o $@

# It has no soname, which would pass it off as the real loader to itself.
STAND_INS += $(COMMON)/vulkan-watcher/libvulkan.so.1
$(COMMON)/vulkan-watcher/libvulkan.so.1: $(wildcard tests/vulkan-watcher/*) make/vulkan.mk
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(VULKAN_INCLUDE) $(WARNINGS) -O1 -g -fPIC -fvisibility=hidden -shared -pthread -o $@ $(filter %.c,$^) -ldl

endif
