# Run while installing: puts the debug symbols of ${binary} where debuggers look, under its build ID.
execute_process(COMMAND "${readelf}" --notes "${binary}" OUTPUT_VARIABLE notes)
if(NOT notes MATCHES ": ([0-9a-f][0-9a-f])([0-9a-f]+)\n")
	message(FATAL_ERROR "${binary} has no build ID")
endif()

set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/debug/.build-id/${CMAKE_MATCH_1}")
set(symbols "${folder}/${CMAKE_MATCH_2}.debug")
file(MAKE_DIRECTORY "${folder}")
execute_process(COMMAND sh -ec [["$0" --only-keep-debug "$1" "$2"; chmod 644 "$2"]]
	"${objcopy}" "${binary}" "${symbols}" RESULT_VARIABLE failed)
if(failed)
	message(FATAL_ERROR "cannot copy the debug symbols of ${binary}")
endif()
