# nr-client web. It reads files as nr-client video does, and runs that for its jobs.

WITH_WEB := $(and $(WITH_LIBAV),$(WITH_IMAGES),$(shell pkg-config --exists 'libmicrohttpd >= 0.9.71' 2>/dev/null && echo yes))

ifneq ($(WITH_WEB),)
EXTRAS += $(BUILD)/nr-client-web
WEB_VIDEO = $(filter-out %/main.o,$(call objects,clients/video/*.c clients/video/*/*.c))
$(BUILD)/nr-client-web: $(call objects,clients/web/*.c) $(WEB_VIDEO) $(IMAGES) $(COMMAND)
	$(LINK_CXX) -o $@ $^ $(LIBRARIES) $(shell pkg-config --libs libmicrohttpd $(LIBAV)) $(IMAGE_LIBRARIES)
$(BUILD)/obj/clients/web/page.o: $(wildcard clients/web/page/*)
$(BUILD)/obj/clients/web/files.o: samples/dog.mp4
else
LEFT_OUT += "nr-client web is left out: it needs libmicrohttpd, and all that nr-client video needs. make demo installs them."
UNBUILT += clients/web/%
endif

$(BUILD)/fuzz/web: $(patsubst %,$(BUILD)/obj/fuzz/clients/web/%.o,job options store text)

.PHONY: web-programs test-web bench-web lint-web

web-programs: $(addprefix $(BUILD)/,nr-server nr-client nr-client-video nr-client-web nr-model)

# The page, in Chromium.
test-web:
	@tools/setup web $(BUILD)
	@+$(SUBMAKE) web-programs
	NR_BUILD=$(BUILD) $(PYTHON) -m pytest tests/system/browser_web.py $(TESTS)

bench-web:
	@tools/setup web $(BUILD)
	@+$(SUBMAKE) web-programs
	@$(PYTHON) tools/page_time.py $(BUILD)

# A Node.js that is not Debian's does not look where Debian's modules are.
lint-web:
	tsc --project clients/web/jsconfig.json
	NODE_PATH=/usr/share/nodejs eslint --no-eslintrc --format unix --config clients/web/eslint.json clients/web/page
