find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FILE_FORMATS REQUIRED IMPORTED_TARGET libzip>=1.6 zlib jansson libutf8proc)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(lassogrid_io STATIC ${sources})
target_include_directories(lassogrid_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(lassogrid_io
  PUBLIC lassogrid_headers lassogrid_library
  PRIVATE PkgConfig::FILE_FORMATS OpenMP::OpenMP_C m)
# It calls one function of the C++ library, which is far smaller than the shared whole.
target_link_options(lassogrid_io INTERFACE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
