# `make neuroglancer` puts Neuroglancer's client beside the program, where `bsbfs view` looks for it.

# All build folders share what is downloaded.
DOWNLOADS ?= build/downloads
VIEWER := $(BUILD)/neuroglancer

.PHONY: neuroglancer try-neuroglancer

neuroglancer: $(VIEWER)/index.html
test bench-programs: $(VIEWER)/index.html

# For installing, which must work offline too.
try-neuroglancer:
	@$(if $(NO_HTTP),true,$(MAKE) --no-print-directory neuroglancer) || echo "Warning: Neuroglancer's client could not" \
		"be fetched, so 'bsbfs view' will not work. See docs/building.md." >&2

# The client is the same in the wheel of every platform, so one is pinned by its hash. Beside it
# goes the licence, and its source maps are left out.
$(DOWNLOADS)/neuroglancer/index.html: contrib/packaging/neuroglancer.txt
	rm -rf $(@D) $(@D).wheel
	"$(PYTHON)" -m pip download --quiet --disable-pip-version-check --retries 2 --no-deps \
		--only-binary :all: --platform manylinux_2_28_x86_64 --python-version 3.10 \
		--requirement $< --dest $(@D).wheel
	"$(PYTHON)" -m zipfile -e $(@D).wheel/*.whl $(@D).wheel
	cd $(@D).wheel && rm neuroglancer/static/client/*.map && \
		cp *.dist-info/licenses/LICENSE neuroglancer/static/client
	mv $(@D).wheel/neuroglancer/static/client $(@D)
	rm -r $(@D).wheel

$(VIEWER)/index.html: $(DOWNLOADS)/neuroglancer/index.html
	rm -rf $(@D) && mkdir -p $(BUILD) && cp -r $(<D) $(@D)

# With `deps` among the goals, that fetches it, once pip is there.
$(DOWNLOADS)/neuroglancer/index.html: | $(AFTER_DEPS)
