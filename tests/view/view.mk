# The view on a tree of the test's own, in place of fs/tree.

VIEW_OBJECTS := $(filter $(addprefix $(BUILD)/objects/fs/,view/% format/% base/%),$(FS_OBJECTS))

$(BUILD)/tests/view/own_tree: tests/view/own_tree.c $(VIEW_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) $(FS_FLAGS) $< $(VIEW_OBJECTS) -o $@ $(LINK_FLAGS) -L$(BUILD) -lbsbstore $(FS_LIBS) -lstdc++ \
		-Wl,-rpath,'$$ORIGIN/../..'
