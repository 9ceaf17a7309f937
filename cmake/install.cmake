# `cmake --install` and the Debian package. The installed tree has the build tree's shape, in which
# the programs find their parts, so it works under any prefix. The driver's manifest stays off the
# loader's default path: a desktop program that takes the first GPU it finds could not draw on it.

install(TARGETS genvk gensim DESTINATION bin)
install(TARGETS genvk_icd gensim_library VkLayer_GENVK_profile VkLayer_GENVK_capture
        DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/genvk DESTINATION share)
install(DIRECTORY docs/man/ DESTINATION share/man/man1)
install(DIRECTORY docs/ DESTINATION share/doc/genvk PATTERN man EXCLUDE)
install(DIRECTORY examples DESTINATION share/doc/genvk)
install(FILES LICENSE DESTINATION share/doc/genvk RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The genvk authors")
set(CPACK_PACKAGE_DESCRIPTION
    "A Vulkan driver and SPIR-V compiler for Ivy Bridge to Gen9, with a simulator of those\n"
    "GPUs, a shader runner, and layers that profile and capture dispatches.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# `genvk exec` names its layers in VK_ADD_LAYER_PATH, which older loaders do not read.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libvulkan1 (>= 1.3.234)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "vulkan-tools, vulkan-validationlayers")
include(CPack)
