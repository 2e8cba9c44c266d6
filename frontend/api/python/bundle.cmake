# Copies the libraries that `module` loads into the wheel, but for those that every Linux has.
file(GET_RUNTIME_DEPENDENCIES MODULES ${module} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+|z)\\.so")

set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/untwist/lib)
file(MAKE_DIRECTORY ${folder})
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${folder}/${name})
  # auditwheel looks at each library alone. If that led it to the system's, it would add second copies.
  execute_process(COMMAND patchelf --force-rpath --set-rpath $ORIGIN ${folder}/${name} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
