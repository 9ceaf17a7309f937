# `cmake --install`, in four components: driver, opencl, tools and simulator.
#
# The parts find each other by relative paths, so an installed tree can be staged with DESTDIR or
# moved. The libraries are loaded by path and never linked, so they have a folder of their own. The
# driver's manifest stays off the loader's default path unless GENVK_DEFAULT_DRIVER asks for it: a
# desktop program that takes the first GPU it finds could not draw on it.

set(libraries ${CMAKE_INSTALL_LIBDIR}/genvk)
set(data ${CMAKE_INSTALL_DATADIR}/genvk)
set(built_data ${PROJECT_BINARY_DIR}/share/genvk)
get_property(layers DIRECTORY layers PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER layers INCLUDE REGEX ^VkLayer_)

add_custom_target(product)
add_dependencies(product genvk_icd ${layers} gensim dot_product)

# path_between(RESULT FROM TO): the relative path from one installed folder to another.
function(path_between result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE ${result})
  return(PROPAGATE ${result})
endfunction()

# install_manifest(FILE FOLDER COMPONENT): a manifest of the build tree, for the installed library.
function(install_manifest file folder component)
  path_between(path ${folder} ${libraries})
  file(READ ${file} text)
  string(REGEX REPLACE "(\"library_path\": \")[^\"]*/" "\\1${path}/" text "${text}")
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${folder} staging)
  file(WRITE ${PROJECT_BINARY_DIR}/manifests/${staging}/${name} "${text}")
  install(FILES ${PROJECT_BINARY_DIR}/manifests/${staging}/${name}
          DESTINATION ${folder} COMPONENT ${component})
endfunction()

path_between(to_libraries ${CMAKE_INSTALL_BINDIR} ${libraries})
path_between(to_data ${CMAKE_INSTALL_BINDIR} ${data})
set(paths GENVK_INSTALLED_LIBRARIES="${to_libraries}" GENVK_INSTALLED_DATA="${to_data}")
set_property(SOURCE simulator/program/main.cpp DIRECTORY simulator
             APPEND PROPERTY COMPILE_DEFINITIONS ${paths})

install(TARGETS genvk_icd DESTINATION ${libraries} COMPONENT driver)
install_manifest(${built_data}/genvk_icd.json ${data} driver)
if(GENVK_DEFAULT_DRIVER)
  install_manifest(${built_data}/genvk_icd.json ${CMAKE_INSTALL_DATADIR}/vulkan/icd.d driver)
endif()

# The OpenCL driver is always registered, since it can run any OpenCL program. The loader reads only
# /etc/OpenCL/vendors, so a system's prefix has genvk.icd there. That file holds an absolute path,
# which is known only once the prefix is.
if(TARGET genvk_opencl)
  add_dependencies(product genvk_opencl)
  install(TARGETS genvk_opencl DESTINATION ${libraries} COMPONENT opencl)
  string(CONFIGURE [[
    cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE root)
    set(library "@libraries@/libgenvk_opencl.so")
    cmake_path(ABSOLUTE_PATH library BASE_DIRECTORY "${root}" NORMALIZE)
    string(REGEX REPLACE "^/usr(/local)?/?$" "" root "${root}")
    string(MD5 staging "$ENV{DESTDIR}${library}")
    set(file "@PROJECT_BINARY_DIR@/manifests/${staging}/genvk.icd")
    file(WRITE "${file}" "${library}\n")
    file(INSTALL "${file}" DESTINATION "${root}/etc/OpenCL/vendors")
    file(REMOVE_RECURSE "@PROJECT_BINARY_DIR@/manifests/${staging}")]] register @ONLY)
  install(CODE "${register}" COMPONENT opencl)
endif()

if(TARGET genvk)
  add_dependencies(product genvk)
  set_property(SOURCE tools/host/launch.cpp DIRECTORY tools
               APPEND PROPERTY COMPILE_DEFINITIONS ${paths})
  install(TARGETS genvk COMPONENT tools)
  install(DIRECTORY ${built_data}/selftest DESTINATION ${data} COMPONENT tools)
  install(FILES docs/man/genvk.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT tools)
endif()
install(TARGETS ${layers} DESTINATION ${libraries} COMPONENT tools)
foreach(layer ${layers})
  string(REPLACE VkLayer_GENVK_ "" name ${layer})
  install_manifest(${built_data}/layers/${name}.json ${data}/layers tools)
endforeach()
install(DIRECTORY docs examples TYPE DOC COMPONENT tools
        PATTERN man EXCLUDE PATTERN CMakeLists.txt EXCLUDE)

install(TARGETS gensim COMPONENT simulator)
install(TARGETS gensim_library DESTINATION ${libraries} COMPONENT simulator)
install(FILES docs/man/gensim.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT simulator)

install(FILES LICENSE TYPE DOC COMPONENT license)
