genvk_library(genvk_codegen genvk_gen_ir genvk_hardware fmt::fmt)
