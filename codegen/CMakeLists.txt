genvk_library(genvk_codegen genvk_gen_ir genvk_hardware genvk_support fmt::fmt)
