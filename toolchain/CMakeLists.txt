genvk_library(genvk_toolchain genvk_hardware genvk_support PkgConfig::xxhash fmt::fmt)
