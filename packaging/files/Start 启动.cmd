@echo off
setlocal DisableDelayedExpansion
title discrim
if not exist "%~dp0program\python.exe" goto not_unpacked
"%~dp0program\python.exe" -I -m discrim.cli.window
rem The status of a crash is negative.
if %errorlevel% neq 0 goto stay_open
exit /b 0

:stay_open
pause
exit /b 1

:not_unpacked
chcp 65001 >nul
echo discrim cannot run inside the zip file. Right-click the zip file, choose "Extract All",
echo and double-click Start in the new folder.
echo.
echo discrim 不能在压缩包里直接运行。请右键单击压缩包，选择 "全部解压缩"
echo 然后在解压出的文件夹里双击 "Start 启动"
echo.
pause
exit /b 1
