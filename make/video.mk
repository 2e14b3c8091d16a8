# nr-client video and the players' plugins. Each is left out if its headers are missing.

LIBAV = libavfilter libavformat libavcodec libswresample libswscale libavutil
WITH_LIBAV := $(shell pkg-config --exists 'libavformat >= 59.27' $(LIBAV) 2>/dev/null && echo yes)

ifneq ($(and $(WITH_LIBAV),$(WITH_IMAGES)),)
EXTRAS += $(BUILD)/nr-client-video
HOST_INCLUDES += $(patsubst -I%,-idirafter %,$(shell pkg-config --cflags-only-I $(LIBAV)))
$(BUILD)/nr-client-video: $(call objects,clients/video/*.c clients/video/*/*.c) $(IMAGES) $(COMMAND)
	$(LINK_CXX) -o $@ $^ $(LIBRARIES) $(shell pkg-config --libs $(LIBAV)) $(IMAGE_LIBRARIES)
else ifndef WITH_LIBAV
LEFT_OUT += "nr-client video is left out: it needs FFmpeg's libraries, 5.1 or later. make demo installs them."
UNBUILT += clients/video/%
endif

# A plugin has the library inside it, so that it works wherever it is copied. It stays loaded, since mpv unloads a
# filter at each seek, and its private server must outlast that.
LINK_PLUGIN = mkdir -p $(@D) && $(LINK) -shared -Wl,--version-script,$(filter %.map,$^),-z,defs,-z,nodelete \
                  -o $@ $(filter %.o,$^) $(LIBRARIES)

ifneq ($(wildcard /usr/include/frei0r.h /usr/local/include/frei0r.h),)
PLUGINS += frei0r-1/nr_server.so
SCRIPT_PROGRAMS += $(BUILD)/nr-mpv
$(BUILD)/nr-mpv: clients/mpv/nr-mpv clients/mpv/nr-server.lua
	install -Dm644 -t $(@D) clients/mpv/nr-server.lua
	install -m755 $< $@
$(BUILD)/frei0r-1/nr_server.so: $(call objects,clients/frei0r/*.c) $(CLIENT) clients/frei0r/exports.map
	$(LINK_PLUGIN)
else
LEFT_OUT += "The frei0r plugin is left out: it needs frei0r.h. make demo installs that."
UNBUILT += clients/frei0r/%
endif

# tools/setup puts VapourSynth here for the tests, since Debian lacks it.
VAPOURSYNTH ?= $(dir $(firstword $(wildcard $(patsubst %,%/include/vapoursynth/VapourSynth4.h, \
                   /usr /usr/local $(COMMON)/vapoursynth-host))))

ifneq ($(VAPOURSYNTH),)
PLUGINS += vapoursynth/nr_server.so
HOST_INCLUDES += -isystem $(VAPOURSYNTH)
$(BUILD)/vapoursynth/nr_server.so: $(call objects,clients/vapoursynth/*.c) $(CLIENT) clients/vapoursynth/exports.map
	$(LINK_PLUGIN)
else
LEFT_OUT += "The VapourSynth plugin is left out: it needs the folder of VapourSynth4.h, as VAPOURSYNTH=."
UNBUILT += clients/vapoursynth/%
endif

# The media tests again, with programs that are built on the newest FFmpeg, OpenEXR and libheif.
NEWEST = $(BUILD)/newest
NEWEST_PREFIX = $(abspath $(BUILD)/newest-media)

.PHONY: test-newest newest-programs

test-newest:
	@tools/setup newest $(BUILD)
	@+$(SUBMAKE) newest-programs
	NR_BUILD=$(NEWEST) $(PYTHON) -m pytest -m 'not sanitized' $(wildcard $(patsubst %,tests/system/test_%*.py,video still batch_files)) $(TESTS)

newest-programs: $(BUILD)/nr-server $(BUILD)/nr-model $(BUILD)/tests/nr-server-mock
	@+PKG_CONFIG_PATH=$(NEWEST_PREFIX)/lib/pkgconfig $(VARIANT_MAKE) BUILD=$(NEWEST) CPPFLAGS="-isystem $(NEWEST_PREFIX)/include" \
	    LDFLAGS="-L$(NEWEST_PREFIX)/lib -Wl,-rpath,$(NEWEST_PREFIX)/lib" $(addprefix $(NEWEST)/nr-client,-video -farm) $(NEWEST)/nr-client
	@mkdir -p $(NEWEST)/tests
	@for program in $(^:$(BUILD)/%=%); do ln -f $(BUILD)/$$program $(NEWEST)/$$program || exit; done
