if(MOULIN_BUILD_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

# Targets that are compiled alike share the precompiled headers of the first of them.
function(moulin_share_headers target group)
  get_property(owner GLOBAL PROPERTY moulin_headers_${group})
  if(owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  else()
    target_precompile_headers(${target} PRIVATE ${MOULIN_PRECOMPILED_HEADERS} ${ARGN})
    set_property(GLOBAL PROPERTY moulin_headers_${group} ${target})
  endif()
endfunction()

# Declares the library built from src/NAME/, and its test program built from tests/NAME/.
# USES names the layers below it; LINKS names third-party libraries. A COLD layer touches no rows,
# so it is optimised only lightly, which more than halves the time to compile it.
function(moulin_layer name)
  cmake_parse_arguments(arg "COLD" "" "USES;LINKS" ${ARGN})
  list(TRANSFORM arg_USES PREPEND moulin_)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(moulin_${name} STATIC ${sources})
  target_link_libraries(moulin_${name} PUBLIC ${arg_USES} ${arg_LINKS})
  if(arg_COLD)
    target_compile_options(moulin_${name} PRIVATE -Og)
  endif()
  moulin_share_headers(moulin_${name} cold_${arg_COLD})

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/${name}/*.cc)
  if(MOULIN_BUILD_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_include_directories(${name}_test PRIVATE tests)
    target_link_libraries(${name}_test PRIVATE moulin_${name} GTest::gtest_main GTest::gmock)
    # Tests are short runs, and optimising them would take longer than it saves.
    target_compile_options(${name}_test PRIVATE -O0)
    target_compile_definitions(${name}_test PRIVATE MOULIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    moulin_share_headers(${name}_test tests <gmock/gmock.h> <gtest/gtest.h>)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  endif()
endfunction()
