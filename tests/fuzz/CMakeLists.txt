# Each NAME_fuzz.c becomes the program fuzz_NAME. Without TRAILHUB_FUZZ they are only compiled, so that they keep up
# with the code.
add_library(fuzz_support STATIC feed.c routing.c ../unit/capture/wire.c ../unit/routing/rule_fixture.c)
target_link_libraries(fuzz_support PUBLIC capture import ingest PkgConfig::criterion)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzz.c)
foreach(source ${sources})
    string(REGEX REPLACE "(.*)_fuzz.c" "fuzz_\\1" target ${source})
    if(TRAILHUB_FUZZ)
        add_executable(${target} ${source} fuzz.c)
        target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${target} OBJECT ${source} fuzz.c)
    endif()
    target_link_libraries(${target} fuzz_support)
    add_dependencies(fuzzers ${target})
endforeach()
