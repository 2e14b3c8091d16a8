# nr-client batch and submit. They are left out if their libraries are missing.

IMAGES = OpenEXR libpng libtiff-4
WITH_IMAGES := $(shell pkg-config --exists 'OpenEXR >= 3.1' $(IMAGES) 2>/dev/null && command -v $(CXX))

ifdef WITH_IMAGES
EXTRAS += $(BUILD)/nr-client-farm
HOST_INCLUDES += $(patsubst -I%,-idirafter %,$(shell pkg-config --cflags-only-I $(IMAGES)))
EXR_FLAGS = -std=c++17 -I. $(HOST_INCLUDES) $(filter-out %-prototypes,$(WARNINGS))
FARM_TIDY = tidy-exr

$(BUILD)/nr-client-farm: $(call objects,clients/images/*.c clients/farm/*.c) $(BUILD)/obj/clients/images/exr.o $(COMMAND)
	$(CXX) $(CFLAGS) $(VARIANT) $(LDFLAGS) -pthread -o $@ $^ $(LIBRARIES) $(shell pkg-config --libs $(IMAGES))

$(BUILD)/obj/%.o: %.cc make/farm.mk
	@mkdir -p $(@D)
	$(CXX) $(EXR_FLAGS) $(CFLAGS) $(VARIANT) $(CPPFLAGS) -fPIC -pthread -MMD -MP -c $< -o $@

tidy-exr:
	@tools/quietly clang-tidy --quiet clients/images/exr.cc -- $(EXR_FLAGS)
else
LEFT_OUT += "nr-client batch and submit are left out: they need C++, OpenEXR 3.1 or later, libpng and libtiff. make demo installs them."
UNBUILT += clients/images/% clients/farm/%
endif

.PHONY: bench-farm tidy-exr

bench-farm:
	@tools/setup quality $(BUILD)
	@+$(SUBMAKE) all $(BUILD)/tests/nr-server-mock
	@$(PYTHON) tools/seams.py $(BUILD)
	@$(PYTHON) tools/sizing.py $(BUILD)
