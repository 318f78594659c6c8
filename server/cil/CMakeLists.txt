winnow_library(winnow_cil winnow_flow PkgConfig::expat PkgConfig::libdeflate)
