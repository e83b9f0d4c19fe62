# MODULE must hold machine code for each kind of Blackwell that NVCC knows. The code is compressed,
# but the header of each cubin in a fatbin is not: it has kind 2, and the capability at byte 28.
execute_process(COMMAND ${NVCC} --list-gpu-arch OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
file(READ ${MODULE} bytes HEX)
string(REPEAT ".." 24 between)
foreach(capability 90 100 120)
  math(EXPR number ${capability} OUTPUT_FORMAT HEXADECIMAL)
  string(SUBSTRING ${number} 2 2 number)
  if(known MATCHES "compute_${capability}\n" AND NOT bytes MATCHES "02000101${between}${number}000000")
    message(FATAL_ERROR "${MODULE} has no code for sm_${capability}")
  endif()
endforeach()
