# Puts the style and the scripts into the page, and the page into a C++ string.
foreach(part IN ITEMS page.css layout.js pane.js page.js page.html)
  file(READ ${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
endforeach()
string(CONFIGURE "${page.html}" page @ONLY)
configure_file(template.cc.in template.cc @ONLY)

add_library(untwist_page STATIC page.cc ${CMAKE_CURRENT_BINARY_DIR}/template.cc)
target_link_libraries(untwist_page PUBLIC untwist_requests PRIVATE nlohmann_json::nlohmann_json)
