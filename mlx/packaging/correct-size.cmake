# Run by CPack once it has made the packages. It counts each symbolic link as a copy of its target,
# so the .deb of mlxv, whose plugins have a name for each private ABI, would claim ten times its size.
list(FILTER CPACK_PACKAGE_FILES INCLUDE REGEX "/mlxv_[^/]*\\.deb$")
foreach(package IN LISTS CPACK_PACKAGE_FILES)
	execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND sh -ec [[
		tree=$0.tree
		dpkg-deb --raw-extract "$0" "$tree"
		size=$(du --summarize --apparent-size -k --exclude=DEBIAN "$tree" | cut -f1)
		sed -i "s/^Installed-Size:.*/Installed-Size: $size/" "$tree/DEBIAN/control"
		dpkg-deb --root-owner-group --build "$tree" "$0" >/dev/null
		]] "${package}")
endforeach()
