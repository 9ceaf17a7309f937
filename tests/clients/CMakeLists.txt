# run.py installs the programs that these need, says where in a variable, and builds them.

if(GENVK_LLAMA AND EXISTS ${GENVK_LLAMA}/include/ggml.h)
  add_executable(ggml_operators EXCLUDE_FROM_ALL ggml_operators.cpp ggml_real_sizes.cpp)
  target_include_directories(ggml_operators PRIVATE ${PROJECT_SOURCE_DIR})
  # After the system's folders, since the package brings copies of their headers too.
  target_compile_options(ggml_operators PRIVATE -O0 -idirafter ${GENVK_LLAMA}/include)
  target_link_libraries(ggml_operators PRIVATE fmt::fmt ${GENVK_LLAMA}/lib/libggml-base.so
                        ${GENVK_LLAMA}/lib/libggml-cpu.so ${GENVK_LLAMA}/lib/libggml-vulkan.so)
  # Its libraries need its own, newer libstdc++, which the run-time path finds.
  target_link_options(ggml_operators PRIVATE -Wl,--allow-shlib-undefined,--disable-new-dtags)
endif()

find_file(VKFFT_HEADER vkFFT.h NO_CACHE)
if(VKFFT_HEADER)
  # Its table of limits lacks the nine fields that glslang 12 added for mesh shaders.
  file(READ ${VKFFT_HEADER} text)
  string(REPLACE "/* .maxDualSourceDrawBuffersEXT = */" "0, 0, 0, 0, 0, 0, 0, 0, 0," text "${text}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/patched.h "${text}")
  configure_file(${CMAKE_CURRENT_BINARY_DIR}/patched.h vkfft/vkFFT.h COPYONLY)
  find_path(GLSLANG_C_HEADERS glslang_c_interface.h PATH_SUFFIXES glslang/Include REQUIRED)

  add_executable(vkfft_transforms EXCLUDE_FROM_ALL vkfft_transforms.cpp)
  target_include_directories(vkfft_transforms SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/vkfft
                             ${GLSLANG_C_HEADERS})
  target_compile_options(vkfft_transforms PRIVATE -O0 -w)
  target_link_libraries(vkfft_transforms PRIVATE genvk_client)
endif()

# ncnn has no package. run.py sets this to the prefix where a build of it was installed.
if(GENVK_NCNN)
  unset(ncnn_DIR CACHE)
  find_package(ncnn CONFIG QUIET PATHS ${GENVK_NCNN} NO_DEFAULT_PATH)
endif()
if(TARGET ncnn)
  add_executable(ncnn_network EXCLUDE_FROM_ALL ncnn_network.cpp)
  target_compile_options(ncnn_network PRIVATE -O0)
  target_link_libraries(ncnn_network PRIVATE ncnn)
endif()

find_path(opencv_headers opencv2/imgproc.hpp PATH_SUFFIXES opencv4 NO_CACHE)
if(opencv_headers)
  add_executable(opencv_filters EXCLUDE_FROM_ALL opencv_filters.cpp)
  target_include_directories(opencv_filters SYSTEM PRIVATE ${opencv_headers})
  target_compile_options(opencv_filters PRIVATE -O0)
  target_link_libraries(opencv_filters PRIVATE opencv_imgproc opencv_core)
endif()
