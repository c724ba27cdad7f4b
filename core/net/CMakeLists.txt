# oneDNN runs on OpenMP, which is told to keep each product on its calling thread.
find_package(OpenMP REQUIRED COMPONENTS CXX)
hornbeam_library(net PUBLIC hornbeam_table hwy::hwy PRIVATE DNNL::dnnl $<LINK_ONLY:OpenMP::OpenMP_CXX>)
