# Before anything is compiled, `make` tries each requirement and names all that are missing.

ifeq ($(MAKECMDGOALS),library)
NEEDS_MET := $(BUILD)/library-requirements
else
NEEDS_MET := $(BUILD)/requirements
PROGRAM_NEEDS := FUSE GLIB CJSON $(if $(NO_HTTP),,MICROHTTPD) CXX

# A build folder notes whether it has the server, so that a change of NO_HTTP takes effect.
HTTP_CHOICE := $(BUILD)/$(if $(NO_HTTP),without,with)-http
$(NEEDS_MET) $(filter $(BUILD)/objects/fs/cli/%,$(FS_OBJECTS)): $(HTTP_CHOICE)
$(HTTP_CHOICE):
	@mkdir -p $(@D) && rm -f $(@D)/with*-http && touch $@
endif
NEEDS := $(if $(SERIAL),SERIAL_HDF5,MPI HDF5) XXHASH $(PROGRAM_NEEDS)

# The command that builds a requirement's trial program, which comes on standard input.
trial = $(CC) $(CPPFLAGS) $(foreach name,$1,$($(name)_CFLAGS)) -x c - -x none -pthread $(LDFLAGS) \
	$(foreach name,$1,$($(name)_LIBS))
trial_HDF5 = $(call trial,HDF5 MPI)
trial_SERIAL_HDF5 = $(call trial,HDF5)
trial_CXX = $(CXX) $(CPPFLAGS) -std=c++17 -x c++ - -x none $(LDFLAGS)

$(ENGINE_OBJECTS) $(FS_OBJECTS): | $(NEEDS_MET)

$(NEEDS_MET): | $(AFTER_DEPS)
	@mkdir -p $(@D) && rm -f $@.log
	@met=true; $(foreach name,$(NEEDS),contrib/packaging/try-requirement.sh $(name) $@.log \
		$(or $(trial_$(name)),$(call trial,$(name))) || met=false;) \
	$$met || { echo "The compiler's own words are in $@.log. See docs/building.md." >&2; exit 1; }
	@touch $@
