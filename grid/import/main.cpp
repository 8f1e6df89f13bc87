// The program that `vgrid import` becomes once it has checked its arguments.
#include <unistd.h>

#include <cstdio>

#include "core/errors.h"
#include "core/fd.h"
#include "grid/import/import.h"

int main(int count, char** words) {
  try {
    if (count < 2 || count > 3) throw vgrid::InputError("this program is a part of `vgrid import`; run that");
    const auto hosts_per_site = count == 3 ? std::optional(std::stoul(words[2])) : std::nullopt;
    const vgrid::importer::Imported imported = vgrid::importer::import_file(words[1], hosts_per_site);
    vgrid::write_all(STDOUT_FILENO, imported.experiment, "the standard output");
    std::fputs(imported.notes.c_str(), stderr);
    return vgrid::kSucceeded;
  } catch (const std::exception& error) {
    return vgrid::give_up(error);
  }
}
