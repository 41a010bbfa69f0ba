/*
 * Defines ioctl, by which libibverbs issues every kernel command. The one file of a program that
 * includes this gets all the calls in its ioctl_hook, and may pass them on to NEXT(ioctl).
 */
#pragma once

#include <stdarg.h>
#include <sys/ioctl.h>

#include "support/interpose.h"

static int ioctl_hook(int fd, unsigned long request, void *argument);

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	return ioctl_hook(fd, request, argument);
}
