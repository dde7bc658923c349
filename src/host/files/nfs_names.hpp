#pragma once

#include <string>

namespace tutti::host::posix {

/// Checking that a name is absent takes a listing of its folder, which not every caller needs.
enum class LastName { must_exist, may_be_absent };

/// Makes an NFS client notice what other hosts have created, deleted or renamed along a path. It
/// would trust its cache of names, and of absent ones, for up to a minute; and for ever, if the
/// folder changed twice within one tick of the server's clock.
void revalidate_path(const std::string& path, LastName last_name);

}  // namespace tutti::host::posix
