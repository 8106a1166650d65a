/* What `hutch mcp` does for its jailed server: the things of enum client_ask, for its own runs. */
#pragma once

#include "cli/drive/sandboxes.h"

/* Answers on SOCKET until the server has closed it. */
void broker_serve(struct sandboxes *sandboxes, int socket);
