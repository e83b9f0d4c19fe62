# The library. It needs only BLAS, LAPACK and OpenMP.
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

set(LASSOGRID_BLAS "" CACHE STRING "Link flags for LAPACK and BLAS, in place of a search")
separate_arguments(blas UNIX_COMMAND "${LASSOGRID_BLAS}")
if(NOT blas AND NOT BLA_VENDOR AND NOT DEFINED ENV{BLA_VENDOR})
  # OpenBLAS's OpenMP flavour has a folder of its own on Debian, and a name of its own on Red Hat.
  find_library(LASSOGRID_OPENBLAS NAMES openblaso openblas PATH_SUFFIXES openblas-openmp)
  if(LASSOGRID_OPENBLAS MATCHES "openblas-openmp|openblaso")
    set(blas ${LASSOGRID_OPENBLAS})
  endif()
endif()
if(NOT blas)
  set(BLA_SIZEOF_INTEGER 4)
  find_package(LAPACK REQUIRED)
  set(blas ${LAPACK_LINKER_FLAGS} ${LAPACK_LIBRARIES})
endif()
add_library(lassogrid_blas INTERFACE)
target_link_libraries(lassogrid_blas INTERFACE ${blas})

# These let loops with comparisons and square roots vectorise. NaN and infinity keep their meaning.
set(arithmetic_options -fno-math-errno -fno-trapping-math -ffp-contract=fast)

# The CPU kernels, once for each instruction set.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_options -DLG_ISA_AVX2 -mavx2 -mfma)
  set(avx512_options -DLG_ISA_AVX512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma
    -mprefer-vector-width=512)
endif()
set(kernel_sources calls.c coarse.c columns.c correlate.c fold.c fused.c inner.c mixed.c packed.c
  product.c rough.c solve.c sparse.c stage.c table.c)
list(TRANSFORM kernel_sources PREPEND ${PROJECT_SOURCE_DIR}/kernels/cpu/)
foreach(set IN LISTS instruction_sets)
  add_library(lassogrid_${set} OBJECT ${kernel_sources})
  target_compile_options(lassogrid_${set} PRIVATE -fopenmp-simd ${arithmetic_options}
    ${${set}_options})
  target_link_libraries(lassogrid_${set} PRIVATE lassogrid_headers)
  list(APPEND objects $<TARGET_OBJECTS:lassogrid_${set}>)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS base/*.c backend/*.c backend/cpu/*.c design/*.c linalg/*.c
  families/*.c problem/*.c tasks/*.c solvers/*/*.c selection/*.c selection/*/*.c api/*.c)
set(dependencies lassogrid_headers lassogrid_blas OpenMP::OpenMP_C Threads::Threads
  ${CMAKE_DL_LIBS} m)
add_library(lassogrid_objects OBJECT ${sources})
target_compile_definitions(lassogrid_objects PRIVATE LG_VERSION="${PROJECT_VERSION}")
target_compile_options(lassogrid_objects PRIVATE ${arithmetic_options})
target_link_libraries(lassogrid_objects PRIVATE ${dependencies})
list(APPEND objects $<TARGET_OBJECTS:lassogrid_objects>)

add_library(lassogrid_library SHARED ${objects})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(lassogrid_library PROPERTIES
  OUTPUT_NAME lassogrid INSTALL_RPATH_USE_LINK_PATH ON LINK_DEPENDS ${exports})
target_link_options(lassogrid_library PRIVATE "LINKER:--version-script=${exports}")
target_include_directories(lassogrid_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lassogrid_library PRIVATE ${dependencies})

if(LASSOGRID_TESTS)
  # The same code with its private functions in reach.
  add_library(lassogrid_core STATIC ${objects})
  target_link_libraries(lassogrid_core PUBLIC ${dependencies})
endif()
