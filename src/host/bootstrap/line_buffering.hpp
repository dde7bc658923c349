#pragma once

namespace tutti::host {

/// Lines that wait in a full buffer are lost when the job fails. A stream that has no buffer or is
/// line-buffered already is left as it is.
void buffer_output_by_line();

}  // namespace tutti::host
