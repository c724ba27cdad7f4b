// The commands of the `hornbeam` binary. Each is in the file of its name.
#pragma once

namespace hornbeam {

class CommandLine;

}  // namespace hornbeam
