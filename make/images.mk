# Stills, which nr-client video and batch share. Both are left out if these libraries are missing.

IMAGE_PACKAGES = OpenEXR imagequant lcms2 libheif libjpeg libpng libtiff-4 libwebp libwebpdemux libwebpmux zlib
IMAGE_NEEDS = C++, OpenEXR 3.1 or later, giflib, libheif, libimagequant, libjpeg, libpng, libtiff, libwebp and Little CMS
WITH_IMAGES := $(shell pkg-config --exists 'OpenEXR >= 3.1' $(IMAGE_PACKAGES) 2>/dev/null && \
                   $(CC) -E -include gif_lib.h -x c /dev/null >/dev/null 2>&1 && command -v $(CXX))

ifdef WITH_IMAGES
HOST_INCLUDES += $(patsubst -I%,-idirafter %,$(shell pkg-config --cflags-only-I $(IMAGE_PACKAGES)))
EXR_FLAGS = -std=c++17 -I. $(HOST_INCLUDES) $(filter-out %-prototypes,$(WARNINGS))
EXR_SOURCES = $(wildcard clients/images/*.cc)
IMAGES = $(call objects,clients/images/*.c) $(EXR_SOURCES:%.cc=$(BUILD)/obj/%.o)
IMAGE_LIBRARIES = $(shell pkg-config --libs $(IMAGE_PACKAGES)) -lgif
IMAGES_TIDY = $(EXR_SOURCES:%=tidy-exr/%) tidy-exr/tests/bench/exr_copy.cc
LINK_CXX = $(CXX) $(CFLAGS) $(VARIANT) $(LDFLAGS) -pthread

$(BUILD)/obj/%.o: %.cc make/images.mk
	@mkdir -p $(@D)
	$(CXX) $(EXR_FLAGS) $(CFLAGS) $(VARIANT) $(CPPFLAGS) -fPIC -pthread -MMD -MP -c $< -o $@

bench: $(BUILD)/tests/exr_copy

$(BUILD)/tests/exr_copy: $(BUILD)/obj/tests/bench/exr_copy.o
	@mkdir -p $(@D)
	$(LINK_CXX) -o $@ $^ $(shell pkg-config --libs OpenEXR)

tidy-exr/%:
	@tools/quietly clang-tidy --quiet $* -- $(EXR_FLAGS)
else
LEFT_OUT += "nr-client video, batch and submit are left out: they need $(IMAGE_NEEDS). make demo installs them."
UNBUILT += clients/images/% clients/farm/% clients/video/%
endif
