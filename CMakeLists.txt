cmake_minimum_required(VERSION 3.25)
project(vgrid VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
# Designated initialisers leave out the fields that keep their defaults.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# Each host is born in a fork, which would bind the same symbols again.
add_link_options(LINKER:-z,now)
set(VGRID_SANITIZE "" CACHE STRING "What to give -fsanitize, such as address,undefined")
if(VGRID_SANITIZE)
  # The sanitizers lead GCC's analysis to false alarms. A static program cannot have them.
  set(unless_static "$<NOT:$<BOOL:$<TARGET_PROPERTY:VGRID_STATIC>>>")
  add_compile_options(-Wno-error "$<${unless_static}:-fsanitize=${VGRID_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options("$<${unless_static}:-fsanitize=${VGRID_SANITIZE}>")
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

# A library of all the sources in `folder`, but for those in subfolders with a CMakeLists.txt. The further arguments are
# the libraries that it uses.
function(vgrid_library name folder)
  file(REAL_PATH ${folder} folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(GLOB inner_parts ${folder}/*/CMakeLists.txt)
  foreach(part ${inner_parts})
    cmake_path(GET part PARENT_PATH inner)
    file(GLOB_RECURSE inner_sources ${inner}/*.cpp)
    list(REMOVE_ITEM sources ${inner_sources})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
  # Headers are named from the top of the tree. Each library's include path holds only a link to its own folder, so
  # an include of a library that is not used does not compile.
  file(REAL_PATH ${PROJECT_SOURCE_DIR} top)
  file(RELATIVE_PATH from_top ${top} ${folder})
  set(link ${PROJECT_BINARY_DIR}/include/${name}/${from_top})
  cmake_path(GET link PARENT_PATH above_link)
  file(MAKE_DIRECTORY ${above_link})
  file(CREATE_LINK ${folder} ${link} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${PROJECT_BINARY_DIR}/include/${name})
  # Most of a file's time goes on the standard headers, for the compiler and more so for clang-tidy.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 13)
endfunction()

# For code that no run waits for. It then compiles in two thirds of the time.
function(vgrid_lightly_optimised)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

# Puts a file into `target`, for core/embedded.h. With no file, `name` is a target, and its file is taken.
function(vgrid_embed target name)
  set(file ${ARGN})
  if(NOT file)
    get_target_property(folder ${name} BINARY_DIR)
    set(file ${folder}/${name})
    add_dependencies(${target} ${name})
  endif()
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.S)
  configure_file(${PROJECT_SOURCE_DIR}/core/embedded.S.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
endfunction()

set(VGRID_PARTS core grid netsim interpose virtualizer coordinator report cli)
foreach(part ${VGRID_PARTS})
  add_subdirectory(${part})
endforeach()

vgrid_lightly_optimised(cli importer report supervisor vgrid worker_rank)

install(TARGETS vgrid)
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/vgrid USE_SOURCE_PERMISSIONS)

add_subdirectory(packaging)

option(VGRID_TESTS "Build the tests" OFF)
if(VGRID_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
