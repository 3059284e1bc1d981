@echo off
rem Double-click to open ntma. The first start installs Python and the libraries, without admin rights.
setlocal
pushd "%~dp0"
if not exist requirements.txt (
  echo Extract the whole zip first, then start this file from the extracted folder.
  goto failed
)
set "ENVIRONMENT=.venv-launcher"
set "PYTHONPATH=%CD%"
set "UV_UNMANAGED_INSTALL=%CD%\.uv"
set "PATH=%UV_UNMANAGED_INSTALL%;%PATH%"

fc /b requirements.txt "%ENVIRONMENT%\installed.txt" >nul 2>&1 && goto start
echo Installing ntma. This takes a few minutes, once.
where /q uv || powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
uv venv --clear --no-project --python 3.11 "%ENVIRONMENT%" || goto failed
rem The package index's PyTorch for Windows has no CUDA. uv picks the build that suits the graphics driver.
uv pip install --python "%ENVIRONMENT%" --torch-backend auto --compile-bytecode --requirements requirements.txt || goto failed
"%ENVIRONMENT%\Scripts\python.exe" -c "import torch" || goto no_runtime
copy /b /y requirements.txt "%ENVIRONMENT%\installed.txt" >nul

:start
"%ENVIRONMENT%\Scripts\python.exe" -m ntma %* || goto failed
exit /b 0

:no_runtime
echo.
echo PyTorch is installed but does not load. It needs Microsoft's Visual C++ runtime:
echo install https://aka.ms/vs/17/release/vc_redist.x64.exe and start this file again.
pause
exit /b 1

:failed
echo.
echo ntma could not start. The lines above say why. Installing needs an internet connection.
pause
exit /b 1
