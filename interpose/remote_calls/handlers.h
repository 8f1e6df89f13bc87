// What each call does first on a host that has mounted a remote file system.
#pragma once

#include "interpose/remote_calls/remote_call.h"

namespace vgrid::nfs {

using RemoteHandler = RemoteCall::Result (*)(RemoteCall&);
/// Null for a call that has nothing to do with files.
RemoteHandler remote_handler(int number);

// names.cpp
RemoteCall::Result open_file(RemoteCall& remote);
RemoteCall::Result make_entry(RemoteCall& remote);
RemoteCall::Result remove_entry(RemoteCall& remote);
RemoteCall::Result link_entry(RemoteCall& remote);
RemoteCall::Result rename_entry(RemoteCall& remote);
RemoteCall::Result list_folder(RemoteCall& remote);

// attributes.cpp
RemoteCall::Result find_path(RemoteCall& remote);
RemoteCall::Result get_attributes(RemoteCall& remote);
RemoteCall::Result set_attributes(RemoteCall& remote);
RemoteCall::Result measure_space(RemoteCall& remote);

// contents.cpp
RemoteCall::Result read_data(RemoteCall& remote);
RemoteCall::Result write_data(RemoteCall& remote);
RemoteCall::Result splice_file(RemoteCall& remote);
RemoteCall::Result map_file(RemoteCall& remote);
RemoteCall::Result run_file(RemoteCall& remote);
RemoteCall::Result advise_on_file(RemoteCall& remote);
RemoteCall::Result seek_hole(RemoteCall& remote);
RemoteCall::Result control_file(RemoteCall& remote);

// flushes.cpp
RemoteCall::Result sync_file(RemoteCall& remote);
RemoteCall::Result sync_own_files(RemoteCall& remote);
RemoteCall::Result close_file(RemoteCall& remote);
RemoteCall::Result lock_file(RemoteCall& remote);

}  // namespace vgrid::nfs
