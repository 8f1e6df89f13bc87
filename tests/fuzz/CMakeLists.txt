# Only clang has libFuzzer. With another compiler these are merely listed, for the linter.
foreach(name quantities ranges variables)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE grid)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()
