#pragma once

#include <atomic>
#include <ostream>
#include <string>
#include <vector>

namespace hindsight {

/// Runs the command line `hindsight ARGUMENTS`, and returns its exit status: 0 when done, 2 for bad
/// input or usage, 1 for any other failure. Results go to `out`; notices, errors and, if `err` is a
/// terminal, progress bars go to `err`. It throws nothing. Once `stop` is set, a command ends at
/// its next step, with status 1.
int run_cli(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err,
            const std::atomic<bool>* stop = nullptr);

}  // namespace hindsight
