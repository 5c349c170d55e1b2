find_program(PROTOC_C protoc-c REQUIRED)
if(TRAILHUB_TESTS)
    pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)
    enable_testing()
    add_custom_target(unit_tests)
endif()

# Makes the library `name` from the folder of that name and its sub-folders: the C files, the code for the .proto files,
# and for each file.sql a header "path/file.sql.h" that defines FILE_SQL. A web page's files get such headers too.
# tests/unit/name becomes the program unit_name.
function(trailhub_folder name)
    set(generated ${PROJECT_BINARY_DIR}/generated)
    file(MAKE_DIRECTORY ${generated})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")

    file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.proto)
    list(TRANSFORM protos PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE proto_paths)
    foreach(proto ${protos})
        string(REGEX REPLACE "proto$" "pb-c" stem ${generated}/${proto})
        add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS ${proto_paths} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                           COMMAND ${PROTOC_C} --c_out=${generated} ${proto})
        list(APPEND sources ${stem}.c)
    endforeach()

    file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.sql ${name}/*.html ${name}/*.css
         ${name}/*.js)
    foreach(script ${scripts})
        add_custom_command(OUTPUT ${generated}/${script}.h DEPENDS ${script} cmake/embed.cmake
                           COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/${script}
                                   -DOUTPUT=${generated}/${script}.h -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
        list(APPEND sources ${generated}/${script}.h)
    endforeach()

    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})

    file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/unit/${name}/*.c)
    if(TRAILHUB_TESTS AND tests)
        add_executable(unit_${name} ${tests})
        target_link_libraries(unit_${name} ${name} PkgConfig::criterion)
        add_dependencies(unit_tests unit_${name})
        add_test(NAME unit_${name} COMMAND unit_${name})
        # Criterion runs each test in a process whose exit status, and so a leak, it does not count.
        set_tests_properties(unit_${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Sanitizer;runtime error: ")
    endif()
endfunction()
