/* Where each message that a client sends goes. */
#pragma once

/* Serves the client at @fd, which it takes over. */
void session_open(int fd);
