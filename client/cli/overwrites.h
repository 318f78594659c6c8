#pragma once

#include "cli/rule_files.h"

// Fails if a slip in the arguments would have a report replace a file that is named as input, or
// another output. Code may replace code, as when it is rewritten in place.
void refuse_overwrites(task *t, const command_line *line, const winnow_optimize_request *request,
                       const rule_files *rules);
