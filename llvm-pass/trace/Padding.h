// SPDX-License-Identifier: MIT
// Padding that only the compiler writes.
//
// clang 22 zeroes the padding between and after the members that an
// initialiser stores. C does not promise that, and neither gcc nor clang 19
// does it, so it would hide a leak that the driver has in other kernels.

#ifndef SMAPLAB_TRACE_PADDING_H
#define SMAPLAB_TRACE_PADDING_H

#include "llvm/IR/Function.h"

namespace smaplab::trace {

/// Before optimisation. Keeps every memset() that the source calls.
void leavePaddingUnwritten(llvm::Function &F);

} // namespace smaplab::trace

#endif
