# What `cmake --install` installs, in two components: mlxv, and mlxsim if it is built.

function(install_with_links target destination)
	get_target_property(links ${target} LINKS)
	list(TRANSFORM links PREPEND $<TARGET_FILE_DIR:${target}>/)
	install(TARGETS ${target} DESTINATION ${destination} COMPONENT mlxv)
	install(FILES ${links} DESTINATION ${destination} COMPONENT mlxv)
endfunction()

function(install_manual component)
	install(FILES docs/man/${component}.1
		DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
	install(FILES LICENSE
		DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/${component} COMPONENT ${component})
endfunction()

install(TARGETS mlxv COMPONENT mlxv)
install_with_links(mlxv-stand-in ${CMAKE_INSTALL_LIBDIR}/mlxv)
install_with_links(mlxv-preload ${CMAKE_INSTALL_LIBDIR}/mlxv/run)
install_with_links(mlxv-usher ${CMAKE_INSTALL_LIBDIR}/mlxv/run)
install_with_links(mlxv-plugin ${CMAKE_INSTALL_LIBDIR}/libibverbs)
install_with_links(mlxv-standby ${CMAKE_INSTALL_LIBDIR}/libibverbs)
install_manual(mlxv)
install(FILES README.md TYPE DOC COMPONENT mlxv)
install(DIRECTORY docs TYPE DOC COMPONENT mlxv PATTERN man EXCLUDE)

configure_file(${CMAKE_CURRENT_LIST_DIR}/install-standby.cmake.in install-standby.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install-standby.cmake COMPONENT mlxv)

if(TARGET mlxsim)
	install(TARGETS mlxsim COMPONENT mlxsim)
	install(DIRECTORY ${MLXSIM_DIR} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}
		USE_SOURCE_PERMISSIONS COMPONENT mlxsim)
	install_manual(mlxsim)
endif()
