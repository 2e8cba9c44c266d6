# Copies into `licences` those of nanobind, of the `libraries` that were bundled, and of the packages that are
# `compiled_in`, each given by one of its files. The system's package manager knows where they are.

# The texts for the package that has `file`, and its name.
function(find_licences file texts_variable package_variable)
  file(REAL_PATH ${file} file)
  # dpkg may know a file of /usr/lib as one of /lib.
  string(REGEX REPLACE "^/usr" "*" pattern ${file})
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:, ]+" package "${owner}")
  set(texts)
  if(package AND EXISTS /usr/share/doc/${package}/copyright)
    file(READ /usr/share/doc/${package}/copyright copyright)
    # It refers to some texts. Those of the GPL cover Debian's packaging, and files that we do not compile.
    string(REGEX MATCHALL "/usr/share/common-licenses/(Apache-2.0|BSD|MPL-2.0)" texts "${copyright}")
    list(APPEND texts /usr/share/doc/${package}/copyright)
  else()
    execute_process(COMMAND rpm --query --file --queryformat %{NAME} ${file} OUTPUT_VARIABLE package ERROR_QUIET)
    if(package)
      file(GLOB texts /usr/share/licenses/${package}/*)
    endif()
  endif()
  set(${texts_variable} ${texts} PARENT_SCOPE)
  set(${package_variable} ${package} PARENT_SCOPE)
endfunction()

set(files ${libraries} ${compiled_in})
foreach(file IN LISTS files)
  find_licences(${file} texts package)
  if(NOT texts)
    message(WARNING "The wheel lacks the licence of ${file}. Add it before you pass the wheel on.")
  endif()
  foreach(text IN LISTS texts)
    cmake_path(GET text FILENAME name)
    file(MAKE_DIRECTORY ${licences}/${package})
    file(COPY_FILE ${text} ${licences}/${package}/${name})
  endforeach()
endforeach()

file(GLOB texts ${nanobind}-*.dist-info/licenses/* ${nanobind}-*.dist-info/LICENSE)
file(COPY ${texts} DESTINATION ${licences}/nanobind)

# nanobind includes this library, whose licence is the first comment of its header.
file(READ ${nanobind}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "*/" end)
string(SUBSTRING "${header}" 0 ${end} text)
file(WRITE ${licences}/robin-map/LICENSE "${text}*/\n")
