#pragma once

namespace cordon {

/// All of `main`: a subcommand, or the launch of a command. Gives the exit status.
int run_program(int argc, char** argv);

}  // namespace cordon
