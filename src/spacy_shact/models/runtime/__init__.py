"""The Thinc wrapper, optimiser steps, precisions and bytes."""
