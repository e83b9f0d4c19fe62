# The CUDA module, which the library loads on demand from its own folder.

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(LASSOGRID_NVCC nvcc
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH
    PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT LASSOGRID_NVCC)
    message(STATUS "No CUDA toolkit found: building for the CPU only")
    return()
  endif()
  set(ENV{CUDACXX} ${LASSOGRID_NVCC})
endif()

# An nvcc that rejects the host compiler must not stop the CPU build.
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "nvcc does not work with this compiler: building for the CPU only")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Code for the oldest cards, with PTX that the driver compiles for any other; and code for Ampere,
  # Hopper and both kinds of Blackwell, which then need no driver as new as the toolkit.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known)
  if(known MATCHES "compute_90")
    set(CMAKE_CUDA_ARCHITECTURES 75)
    if(known MATCHES "compute_70")
      set(CMAKE_CUDA_ARCHITECTURES 70)
    endif()
    foreach(capability 80 90 100 120)
      if(known MATCHES "compute_${capability}\n")
        list(APPEND CMAKE_CUDA_ARCHITECTURES ${capability}-real)
      endif()
    endforeach()
  endif()
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cusolver)
  message(STATUS
    "CUDA 12 or later with cuBLAS and cuSOLVER not found: building for the CPU only")
  return()
endif()

# The host code on its own, for the module and for the tests' stand-in. The library's private
# functions are hidden from a module, so it has its own copy of those that it needs.
find_package(Threads REQUIRED)
add_library(lassogrid_cuda_host OBJECT
  arrays.c card.c check.c columns.c context.c dense.c eigen.c factor.c feed.c iterate.c lean.c
  lines.c memory.c narrow.c open.c products.c sparse.c transfer.c ../compressed.c
  ../../base/host.c)
target_include_directories(lassogrid_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lassogrid_cuda_host PUBLIC lassogrid_headers
  PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_compile_options(lassogrid_cuda_host PRIVATE -fopenmp-simd)
# Unloading would pull the CUDA runtime from under its threads.
target_link_options(lassogrid_cuda_host INTERFACE LINKER:-z,nodelete)

set(kernels certify.cu elements.cu families.cu fista.cu move.cu pack.cu solve.cu sparse.cu stage.cu
  transpose.cu)
list(TRANSFORM kernels PREPEND ${PROJECT_SOURCE_DIR}/kernels/cuda/)
add_library(lassogrid_cuda MODULE ${kernels})
target_link_libraries(lassogrid_cuda PRIVATE
  lassogrid_cuda_host CUDA::cudart CUDA::cublas CUDA::cusolver)
# Launching kernels takes only the C++ library's guards for static variables.
target_link_options(lassogrid_cuda PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
target_compile_options(lassogrid_cuda PRIVATE
  -Xfatbin=-compress-all
  -Wno-deprecated-gpu-targets # sm_70, from CUDA 12.8 on
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<BOOL:${LASSOGRID_WERROR}>:--Werror=all-warnings>)
set_target_properties(lassogrid_cuda PROPERTIES
  CUDA_STANDARD 17
  CUDA_RUNTIME_LIBRARY Shared
  CUDA_VISIBILITY_PRESET hidden
  EXPORT_COMPILE_COMMANDS OFF # clang's tools cannot read nvcc's flags
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
message(STATUS "CUDA ${CUDAToolkit_VERSION} module for architectures ${CMAKE_CUDA_ARCHITECTURES}")

install(TARGETS lassogrid_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
