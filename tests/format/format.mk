# The printer of floats by itself.

test-programs: $(BUILD)/tests/format/floats

$(BUILD)/tests/format/floats: tests/format/floats.cc $(BUILD)/objects/fs/format/number.o
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(COMMON) $(SANITIZERS) $(CXXFLAGS) -Ifs $^ -o $@ $(LINK_FLAGS)
