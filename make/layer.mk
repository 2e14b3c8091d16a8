# The Vulkan layer of nr-client play, and its tests.

LAYER = $(BUILD)/layer
LAYER_FILES = libVkLayer_nr_server.so vulkan/implicit_layer.d/nr_server.json
LAYER_TEST_PROGRAMS = $(addprefix $(BUILD)/tests/,game engine-example display/libdisplay.so display/display.json)
WITH_LAYER := $(shell $(CC) $(CPPFLAGS) -E -include vulkan/vk_layer.h -x c /dev/null >/dev/null 2>&1 && echo yes)

$(BUILD)/nr-client: $(BUILD)/obj/clients/layer/messages.o

.PHONY: layer install-layer test-layer layer-test-programs bench-layer

ifndef WITH_LAYER
LEFT_OUT += "The Vulkan layer of nr-client play is left out: it needs Vulkan's headers. make demo installs them."
UNBUILT += clients/layer/% tests/layer/% examples/engine.c
else

all: layer
install: install-layer
bench: $(BUILD)/tests/game
test-programs: $(LAYER_TEST_PROGRAMS)

layer: $(LAYER_FILES:%=$(LAYER)/%)

# It needs only the C library, since a game's container hides the host's others.
$(LAYER)/libVkLayer_nr_server.so: $(call objects,clients/layer/*.c) clients/layer/exports.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--version-script,$(filter %.map,$^),-z,defs,-z,nodelete -o $@ $(filter %.o,$^)

$(LAYER)/vulkan/implicit_layer.d/nr_server.json: clients/layer/nr_server.json
	install -Dm644 $< $@

$(BUILD)/obj/clients/layer/formats.o: EXTRA = $(if $(VARIANT),,-O3)

# Out of the loader's sight, so that no program meets it without nr-client play.
install-layer: layer
	for file in $(LAYER_FILES); do install -Dm644 $(LAYER)/$$file "$(ROOT)/lib/nr-server/$$file" || exit; done

endif

test-layer:
	@tools/setup layer $(BUILD)
	@+$(SUBMAKE) layer-test-programs
	NR_BUILD=$(BUILD) $(PYTHON) -m pytest tests/layer $(TESTS)

layer-test-programs: layer $(LAYER_TEST_PROGRAMS) $(addprefix $(BUILD)/,nr-server nr-client nr-model tests/nr-server-mock) \
                     $(filter %/libvulkan.so.1,$(STAND_INS))

bench-layer: layer-test-programs
	@$(PYTHON) tools/bench_layer.py $(BUILD)

$(BUILD)/tests/game: $(call objects,tests/layer/game.c base/statistics.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lvulkan

$(BUILD)/tests/engine-example: $(BUILD)/obj/examples/engine.o $(BUILD)/libnrclient.so.1
	@mkdir -p $(@D)
	$(LINK) -Wl,-rpath,'$$ORIGIN/..' -o $@ $^ -lvulkan

$(BUILD)/tests/display/libdisplay.so: $(BUILD)/obj/tests/layer/display.o
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^

$(BUILD)/tests/display/display.json: tests/layer/display.json
	install -Dm644 $< $@
