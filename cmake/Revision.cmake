# A script: writes OUT, a source file that names the git commit of the folder SOURCE.
set(revision "")
# Without a .git of its own, git would describe whatever repository the source was copied into.
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=40 --exclude=*
                  WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE revision
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT revision)
  set(revision unknown)
endif()
file(WRITE "${OUT}" "#include <string_view>
namespace hindsight {
std::string_view source_revision() { return \"${revision}\"; }
}
")
