cmake_minimum_required(VERSION 3.25)
project(trailhub VERSION 0.1.0 LANGUAGES C)

option(TRAILHUB_WERROR "Treat warnings as errors" OFF)
option(TRAILHUB_TESTS "Build the unit tests (needs Criterion)" OFF)
option(TRAILHUB_FUZZ "Build the fuzzers (needs clang and TRAILHUB_TESTS)" OFF)
set(TRAILHUB_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE TRAILHUB_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -fstack-protector-strong $<$<BOOL:${TRAILHUB_WERROR}>:-Werror>)
if(TRAILHUB_SANITIZE)
    add_compile_options(-fsanitize=${TRAILHUB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TRAILHUB_SANITIZE})
endif()
add_compile_options($<$<BOOL:${TRAILHUB_FUZZ}>:-fsanitize=fuzzer-no-link>)
# Clang takes a variable that is only there for its cleanup, such as a lock, to be unused.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-unused-variable>)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

find_package(PkgConfig REQUIRED)
foreach(package glib-2.0 libevent libevent_pthreads libevent_openssl openssl libpq libprotobuf-c yaml-0.1 jansson
        libzstd libxxhash lmdb)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()

include(cmake/folder.cmake)

# From the bottom layer up: a folder may use only those before it.
trailhub_folder(base PkgConfig::glib-2.0 PkgConfig::libevent PkgConfig::libevent_pthreads PkgConfig::jansson m)
trailhub_folder(config base PkgConfig::yaml-0.1)
trailhub_folder(certs base PkgConfig::openssl)
trailhub_folder(proto certs config PkgConfig::libprotobuf-c PkgConfig::libevent_openssl PkgConfig::libxxhash)
trailhub_folder(postgres proto PkgConfig::libpq)
trailhub_folder(trail proto PkgConfig::libzstd PkgConfig::lmdb)
trailhub_folder(routing trail)
trailhub_folder(capture routing postgres)
trailhub_folder(hub routing PkgConfig::jansson)
trailhub_folder(spoke trail postgres PkgConfig::jansson)
trailhub_folder(cli capture hub spoke PkgConfig::jansson)

add_executable(trailhub cli/main.c)
target_link_libraries(trailhub cli)
include(cmake/install.cmake)

if(TRAILHUB_SANITIZE STREQUAL thread)
    target_sources(trailhub PRIVATE tests/soak/visible_locks.c)
    file(STRINGS tests/soak/visible_locks.c wrapped REGEX "^WRAP")
    list(TRANSFORM wrapped REPLACE "WRAP\\((.*)\\).*" "LINKER:--wrap=\\1")
    target_link_options(trailhub PRIVATE ${wrapped})
endif()

add_subdirectory(tests/swarm)
if(TRAILHUB_TESTS)
    add_subdirectory(tests/fuzz)
endif()
