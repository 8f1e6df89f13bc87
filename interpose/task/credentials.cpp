#include "interpose/task/credentials.h"

#include <algorithm>

namespace vgrid {

bool Ids::set(id_t id, bool privileged) {
  if (privileged) return set_each(id, id, id, true);
  return (id == real || id == saved) && set_each(kUnchanged, id, kUnchanged, false);
}

bool Ids::set_real_and_effective(id_t new_real, id_t new_effective, bool privileged) {
  if (!privileged && new_real != kUnchanged && new_real != real && new_real != effective) return false;
  const bool saves = new_real != kUnchanged || (new_effective != kUnchanged && new_effective != real);
  if (!set_each(new_real, new_effective, kUnchanged, privileged)) return false;
  if (saves) saved = effective;
  return true;
}

bool Ids::set_each(id_t new_real, id_t new_effective, id_t new_saved, bool privileged) {
  for (const id_t id : {new_real, new_effective, new_saved}) {
    if (!privileged && id != kUnchanged && !has(id)) return false;
  }
  if (new_real != kUnchanged) real = new_real;
  if (new_effective != kUnchanged) effective = new_effective;
  if (new_saved != kUnchanged) saved = new_saved;
  file = effective;
  return true;
}

bool Credentials::in_group(gid_t id) const { return id == group.file || std::ranges::count(groups, id) > 0; }

bool Credentials::may(int wanted, mode_t mode, uid_t owner, gid_t owning_group) const {
  if (user.file == 0) return true;
  const mode_t granted = mode >> (owner == user.file ? 6 : in_group(owning_group) ? 3 : 0);
  return (wanted & ~granted & 7) == 0;
}

void Credentials::executed() {
  keeps_privileges = false;
  user.saved = user.effective;
  group.saved = group.effective;
}

}  // namespace vgrid
