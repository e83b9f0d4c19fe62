add_library(lassogrid_python MODULE columns.c genotypes.c save.c)
target_link_libraries(lassogrid_python PRIVATE lassogrid_io)
if(NOT SKBUILD)
  return()
endif()

# For the manylinux wheel, with LASSOGRID_MPI off: a folder with the prefixes openmpi and mpich.
# src/cli/cluster/mpi_loader.c chooses between the two modules.
if(LASSOGRID_MPI_INTERFACES)
  foreach(mpi openmpi mpich)
    add_library(lassogrid_${mpi} MODULE ../cli/cluster/mpi_module.c)
    target_include_directories(lassogrid_${mpi} SYSTEM PRIVATE
      ${LASSOGRID_MPI_INTERFACES}/${mpi}/include)
    target_link_libraries(lassogrid_${mpi} PRIVATE lassogrid_headers)
  endforeach()
endif()

if(TARGET lassogrid_cuda)
  # The extra `cuda` puts NVIDIA's libraries in the first folder. The second is a toolkit's.
  get_target_property(toolkit lassogrid_cuda INSTALL_RPATH)
  if(LASSOGRID_CUDA_RUNPATH)
    set(toolkit ${LASSOGRID_CUDA_RUNPATH})
  endif()
  set_target_properties(lassogrid_cuda PROPERTIES
    INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;${toolkit}")
endif()

# The wheel takes the component "python" alone, and all of it lies in the package's folder.
set(parts lassogrid_library lassogrid_cli lassogrid_python)
set_target_properties(lassogrid_cli lassogrid_python PROPERTIES INSTALL_RPATH $ORIGIN)
foreach(module lassogrid_cuda lassogrid_mpi lassogrid_openmpi lassogrid_mpich)
  if(TARGET ${module})
    list(APPEND parts ${module})
  endif()
endforeach()
install(TARGETS ${parts} DESTINATION lassogrid COMPONENT python)
