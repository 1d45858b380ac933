@echo off
setlocal DisableDelayedExpansion
"%~dp0program\python.exe" -I -m discrim %*
rem A double-click gives no arguments, and its window would close before the help could be read.
if "%~1"=="" pause
exit /b %errorlevel%
